"""What callers are shown: receipts and the answers to queries."""
