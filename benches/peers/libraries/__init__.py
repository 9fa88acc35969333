"""One module per Python peer. Each public function turns a job into the task to time."""
