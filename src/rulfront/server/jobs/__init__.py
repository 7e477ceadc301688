"""Jobs, events and notifications."""
