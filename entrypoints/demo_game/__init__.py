"""A small game that `questledger demo` serves: a page on the TypeScript client, and a stand-in for its backend."""
