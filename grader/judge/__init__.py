"""The trusted part: a plan and a submission in, a result out. Only it compares and scores."""
