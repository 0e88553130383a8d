"""SOS JobScheduler 1.x: live folders, and the script and Java APIs."""
