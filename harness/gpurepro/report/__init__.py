"""Results for people: report.html, summary.md, and one folder made of several."""

from gpurepro.report.merge import Merged, merge_folders
from gpurepro.report.unfinished import results_folder
from gpurepro.report.writing import REPORT, SUMMARY, write_reports

__all__ = ["REPORT", "SUMMARY", "Merged", "merge_folders", "results_folder", "write_reports"]
