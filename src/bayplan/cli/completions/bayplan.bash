eval "$(bayplan completion bash)"
