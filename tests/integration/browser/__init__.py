"""The picture in headless Chromium."""
