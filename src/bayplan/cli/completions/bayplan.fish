bayplan completion fish | source
