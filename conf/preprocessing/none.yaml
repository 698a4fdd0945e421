steps: {}
