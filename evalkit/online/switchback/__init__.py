"""Switchbacks: schedules and analysis."""
