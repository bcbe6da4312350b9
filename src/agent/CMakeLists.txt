# libhotloop-agent.so
