"""The web console. It calls the services that the API calls, under the same policy, and holds no rule."""
