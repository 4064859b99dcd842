// Fills the page.

followTheme();
showSummary();
showFindings();
showTimeline();
showUsage();
showKernels();
showTransfers();
showFaults();
showProcesses();
