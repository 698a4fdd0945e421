from skinlab.errors import UserError as UserError
from skinlab.inference.predictor import load as load
from skinlab.workflows.train import fit as fit
