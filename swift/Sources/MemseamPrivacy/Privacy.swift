// This target carries the privacy manifest into an app, whichever product the app uses.
