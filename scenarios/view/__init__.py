"""`pantilt view`: the loop on the main thread, and on another a page that watches and steers it."""
