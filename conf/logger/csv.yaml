_target_: pytorch_lightning.loggers.CSVLogger
save_dir: ${hydra:runtime.output_dir}
name: ""
version: training
