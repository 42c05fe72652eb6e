"""Application services: the only asynchronous code in the domain."""
