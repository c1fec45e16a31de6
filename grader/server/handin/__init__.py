"""The web application behind `grader serve`: handing in, the staff's pages, and the term."""
