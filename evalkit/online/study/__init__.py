"""User studies: ratings by participant, task and system."""
