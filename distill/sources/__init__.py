"""What `--data` names: published data sets, tables and folders of recordings."""
