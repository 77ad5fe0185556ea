"""`factloom up`: ports, child processes and logs."""
