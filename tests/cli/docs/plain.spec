system Plain {}
