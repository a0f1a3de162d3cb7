/* exported timelineView */
async function timelineView() {}
