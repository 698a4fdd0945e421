_target_: skinlab.models.Hybrid
members: [alexnet, densenet121]
optimizers: [rmsprop, adam]  # by position; a branch without one, and the layers after the join, use `optimizer`
branch_width: 1024
hidden: [512]
dropout: 0.0
