"""TypeScript and JavaScript: Vitest, Jest and node:test."""
