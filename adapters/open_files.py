"""The process's limit on open files, which sockets count towards."""

import resource


def allow_open_files(wanted: int) -> int:
    """Raise the soft limit to `wanted`, as far as the hard limit allows. Returns how many of those may be open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard < 0 else min(wanted, hard)
    if 0 <= soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed
