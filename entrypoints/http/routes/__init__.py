"""The API's route handlers."""
