# The settings, their defaults and the config groups are in clean_anomaly/config/. --help lists them.
defaults:
  - settings
  - _self_

hydra:
  # The microseconds keep apart runs that start together.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  callbacks:
    passwords:
      _target_: clean_anomaly.cli.jobs.passwords.HideAddresses
    lock:
      _target_: clean_anomaly.cli.jobs.locks.LockFolder
    sweep:
      _target_: clean_anomaly.cli.jobs.sweep.SweepCallback
  job:
    name: run
  job_logging:
    formatters:
      simple:
        format: "%(message)s"
    handlers:
      file:
        encoding: utf-8
    root:
      level: WARNING
    loggers:
      clean_anomaly:
        level: INFO
  help:
    app_name: clean-anomaly
    header: |
      Train a video anomaly detector from video-level labels. For example:

        clean-anomaly +experiment=demo
        clean-anomaly +experiment=ucf_crime dataset.root=DIR dataset.features=DIR
        clean-anomaly dataset=folder dataset.root=DIR
        clean-anomaly -m +experiment=demo loss=full,plain seed=0,1,2
        clean-anomaly resume=RUN
        clean-anomaly task=check dataset=folder dataset.root=DIR
        clean-anomaly task=evaluate checkpoint=RUN/model.ckpt dataset=folder dataset.root=DIR
        clean-anomaly task=violence dataset=folder dataset.root=DIR
        clean-anomaly task=predict checkpoint=RUN/model.ckpt input=VIDEO_OR_FOLDER
        clean-anomaly task=watch checkpoint=RUN/model.ckpt input=rtsp://HOST/PATH
        clean-anomaly task=watch checkpoint=RUN/model.ckpt cameras=cameras.yaml alerts.mqtt=mqtt://HOST
        clean-anomaly task=export checkpoint=RUN/model.ckpt
    template: |
      ${hydra.help.header}
      Config groups. Choose an option with GROUP=OPTION, or with +experiment=NAME:

      $APP_CONFIG_GROUPS
      Settings, with the values that this command gives them. Change one with NAME=VALUE:

      ${explain_settings:}

      --hydra-help lists Hydra's own flags, such as -m for a sweep.
