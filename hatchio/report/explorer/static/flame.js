/* exported flameView */
async function flameView() {}
