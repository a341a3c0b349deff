exports.initials = (name) => name.trim().split(/\s+/).map((word) => word.slice(0, 1)).join("").toUpperCase();
