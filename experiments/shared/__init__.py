"""What the scripts have in common: flags, data, the working folder, tables and figures."""
