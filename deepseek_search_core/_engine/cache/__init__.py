"""What has been paid for, kept so that it is not paid for again."""
