"""Checks of the stored state against the journal, and of the journal against the audit log."""
