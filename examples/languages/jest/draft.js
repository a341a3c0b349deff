const { initials } = require("./initials");

describe("initials", () => {
  // Quote: "the first letter of each word of a name, in upper case"
  it("takes a letter from each word", () => {
    expect(initials("ada king")).toBe("AK");
  });

  it("puts dots between them", () => {
    expect(initials("Ada King")).toBe("A.K.");
  });

  it("splits a double name", () => {
    expect(initials("Mary-Jane Lee")).toBe("MJL");
  });
});
