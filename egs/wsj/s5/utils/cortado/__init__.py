"""What the scripts in steps/ and utils/ do. Each of them names its function here."""
