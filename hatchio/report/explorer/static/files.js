/* exported filesView */
async function filesView() {}
