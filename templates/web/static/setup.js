// After a fault, this page is the answer to a POST. Make it a plain entry in the history, or Back
// from GitHub would ask to send the form again.
history.replaceState(null, "", location.href);
