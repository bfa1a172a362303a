"""One module a layout. Each has `read(request)`, which gives None for what is not its own."""
