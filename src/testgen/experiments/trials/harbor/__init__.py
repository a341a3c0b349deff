"""The protocol as an agent of Harbor. Users name it as `testgen.trials.harbor:ProtocolAgent`."""
