"""The files that mrdamper writes, each known by how it begins."""

from mrdamper.files import Kind

FIGURE = Kind(
    "a figure",
    rb"(\x89PNG|<\?xml).*Matplotlib v|%PDF-1\.4\n%\xac\xdc \xab\xba",
    (".png", ".svg", ".pdf"),
)
MODEL = Kind("a model", rb'\s*\{.*"mrdamper-model"')
POSTERIOR = Kind("a posterior", rb"\x89HDF.*mrdamper")
CALIBRATION = Kind("a calibration", rb'\s*\{\s*"version": ?\d+,\s*"displacement": ?\{')
REPORT = Kind("a report", rb"\s*<!DOCTYPE html>.* by mrdamper ", (".html", ".htm"))
RECORD = Kind(
    "a converted record",
    # The clean layout has no mark of ours, but we never end a decimal fraction in 0.
    rb"(?!.*\.\d*0[,\n])"
    rb"time \(s\),(acceleration \(m/s2\)|displacement \(mm\)(,force \(N\))?(,drive \([VA]\))?"
    rb"(,temperature \(C\))?)\n|MATLAB 5\.0 MAT-file Platform.{140,160}time_s",
    (".csv", ".txt", ".dat", ".mat"),
)
PREDICTIONS = Kind("a table of predictions", rb"time \(s\),force \(N\),(predicted|rls|bls) \(N\)")
CYCLES = Kind("a table of cycles", rb"file,start \(s\),steady,")
DRIVE = Kind("a table of drives", rb"time \(s\),[^\n]*,reached \(N\),")
HISTORIES = Kind("a table of histories", rb'time \(s\),"?none: ')
