"""The picture in headless Chromium and Firefox."""
