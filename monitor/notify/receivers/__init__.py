"""One module for each kind of receiver: it gives a notice that receiver's form, and sends it."""
