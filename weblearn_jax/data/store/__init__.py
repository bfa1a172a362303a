"""Features on disk: stores, and the journal that embedding writes to."""
