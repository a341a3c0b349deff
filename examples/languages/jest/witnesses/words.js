exports.initials = (name) => (name.match(/\b\w/g) ?? []).join("").toUpperCase();
