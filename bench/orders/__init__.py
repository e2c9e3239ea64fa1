"""Ten queries over wide orders, which stand for the users' jobs that Nexmark does not resemble."""
