"""The tables beside the readings: work orders, alarms and assets."""
