"""What an ``nn.Module`` holds: its constructor call and its weights."""
