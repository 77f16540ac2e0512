import assert from "node:assert/strict";
import path from "node:path";
import axe from "axe-core";
import { browserTests, DESKTOP, PHONE } from "./rig.js";
import { command, setScene, tour } from "./scene.js";

const test = browserTests();

// With TROUPE_SCREENSHOTS set to a folder, each view is also saved there.
for (const [size, viewport] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
  test(`no view has a serious fault of accessibility or overflows, in either theme, on a ${size}`, async (rig) => {
    await setScene(rig);
    const page = await rig.signIn(viewport);
    await page.getByRole("log").waitFor();
    await page.evaluate(axe.source);
    const faults = [];
    for (const theme of ["light", "dark"]) {
      await command(page, `Theme: ${theme}`);
      await page.locator(`html[data-theme=${theme}]`).waitFor();
      await tour(page, async (view) => {
        const folder = process.env.TROUPE_SCREENSHOTS;
        if (folder) await page.screenshot({ path: path.join(folder, `${view}-${size}-${theme}.png`) });
        const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
        for (const { id, impact, nodes } of violations) {
          if (["serious", "critical"].includes(impact))
            faults.push(`${view} ${theme} ${id} ${nodes[0].html}`);
        }
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width, view);
      });
    }
    assert.deepEqual(faults, []);
  });
}
