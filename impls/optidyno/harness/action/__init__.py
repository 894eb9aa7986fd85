"""The steps of the GitHub action that action.yml, at the top of the repository, defines."""
