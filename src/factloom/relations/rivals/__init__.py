"""The models that PARE is compared with. Each encodes a bag's sentences one by one."""
