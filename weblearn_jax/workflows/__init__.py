"""One plain function for each command, and the steps that they share."""
