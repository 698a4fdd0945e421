_target_: skinlab.training.CsvLogger
